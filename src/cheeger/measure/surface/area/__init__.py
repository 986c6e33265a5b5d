"""Step 4: integrate a patchwork, correct the area for its bias, and bound its error."""
