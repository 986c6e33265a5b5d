"""Step 1: find the points along each border, and mend their labels."""
