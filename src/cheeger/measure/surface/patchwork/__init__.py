"""Step 2: cover a band with overlapping patches, each the zero set of a polynomial."""
