-- The crops whose insect the photo's edge cuts. They would teach the edge, so they teach no name.
CREATE TABLE cut_crops (catch_id TEXT PRIMARY KEY REFERENCES crops (catch_id) ON DELETE CASCADE)
