"""The kinds of response. Each knows how it is read, stratified, scored and shown."""
