"""Small jobs made from parts by a seed. Each is healthy or a closed hang by construction, whatever hangdog says."""
