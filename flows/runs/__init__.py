"""Every write to a corpus: plan, fit, assign, publish and roll back."""
