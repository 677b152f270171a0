"""What is asked about a dataset and how it is scored. Each benchmark is one folder here."""
