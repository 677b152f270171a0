"""Studies with people: a public web site that collects answers, and a private key to score them."""
