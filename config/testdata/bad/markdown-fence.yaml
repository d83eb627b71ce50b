```yaml
monitors: []
```
