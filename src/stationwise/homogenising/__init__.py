"""Station series freed of breaks, outliers and gaps, on the break model of the average."""
