"""Our cores beside the chips, this host and a soft processor."""
