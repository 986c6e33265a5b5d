"""Step 3: decide which parts of a fitted surface are border, and lie within the cloud."""
