"""From a dialect's typed tree to a flat Program: build and fold, bind to an input schema, guard, lower."""
