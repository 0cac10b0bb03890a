"""Weight sequences, and the products over their lags that bound entropy."""
