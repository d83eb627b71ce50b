```yaml
monitors: []
```
#! line 1: not valid YAML: this is a Markdown fence: remove it
