"""What one HTTP exchange needs: requests, connections, identity, bodies and faults."""
