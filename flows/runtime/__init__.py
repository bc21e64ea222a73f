"""What all flows share: the run, its states and its ending. Only this package of `flows` imports Prefect."""
