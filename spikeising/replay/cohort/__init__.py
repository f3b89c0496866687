"""Reactivation across recordings, animals and conditions."""
