---
tools_wanted: []
tools_debian_mirror: ""
