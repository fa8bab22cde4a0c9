"""Graph -check-> types -lower-> Program -schedule-> Plan -emit-> Shader."""
