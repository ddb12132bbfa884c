"""`prepare --download`: fetching public files and unpacking them."""
