"""ESnet's OSCARS 1.2, which books layer-2 circuits with guaranteed bandwidth."""
