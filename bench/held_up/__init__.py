"""Healthy jobs, each with one thing that it depends on held up for three patiences. None may come to harm."""
