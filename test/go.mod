module github.com/bowline/bowline/test

go 1.26.6

require (
	golang.org/x/sys v0.49.0
	golang.org/x/tools v0.49.0
	sigs.k8s.io/yaml v1.6.0
)

require go.yaml.in/yaml/v2 v2.4.4 // indirect
