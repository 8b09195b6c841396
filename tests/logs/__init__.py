"""Families of logs in which the true value of any policy can be computed."""
