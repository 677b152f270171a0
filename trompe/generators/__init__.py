"""What a row is and how it is drawn."""
