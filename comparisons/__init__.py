"""Where the two routes meet: the verdict, calibration and one script a scenario."""
