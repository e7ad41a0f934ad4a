"""Deployment specifications: flows, schedules and triggers."""
