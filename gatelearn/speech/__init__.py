"""From recordings and their labels to feature vectors, and from answers back to labels in time."""
