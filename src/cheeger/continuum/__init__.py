"""What a sample says of the space it came from: its Cheeger constant and profile."""
