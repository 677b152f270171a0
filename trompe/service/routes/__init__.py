"""The API's routes, with one file for each part."""
