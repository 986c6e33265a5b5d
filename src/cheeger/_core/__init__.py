"""What every part shares: validation, the kernel decorator, threads and results."""
