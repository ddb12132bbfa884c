"""Tables that vary a sweep's tuned settings: what they declare, train, compute and write."""
