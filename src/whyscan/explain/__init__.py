"""Why a model says what it says. It returns data and draws nothing."""
