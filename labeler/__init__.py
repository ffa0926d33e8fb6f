"""Video to 17 joints."""
