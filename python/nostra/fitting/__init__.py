"""The one pipeline by which every supervised model is fitted, once or on many resamples."""
