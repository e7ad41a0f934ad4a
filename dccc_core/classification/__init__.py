"""The classifier, its predictions and drift detection."""
