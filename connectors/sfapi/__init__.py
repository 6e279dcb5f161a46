"""NERSC's Superfacility API, through sfapi-client."""
