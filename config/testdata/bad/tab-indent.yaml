monitors:
	- name: m
#! line 2: not valid YAML: a tab indents this line: use spaces
