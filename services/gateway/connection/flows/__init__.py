"""Operations of several steps. A connection runs one at a time, and its events wait meanwhile."""
