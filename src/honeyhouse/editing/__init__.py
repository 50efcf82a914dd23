"""What the editor in the browser does. It writes the files that a person would write, and nothing else.

| module | job | runs in |
|---|---|---|
| `files`, `drafting`, `headers` | which files it reaches; a person's draft; the form's header | the server |
| `mirror`, `guards`, `checking` | the project with a draft in it; what no draft may do | a child process |
| `errands`, `previews`, `samples` | the jobs; an uploaded file | a child process |
| `under_role` | what someone who has a role may open and draft | both |
| `applying`, `commits` | writing the files, and committing them | the server |
"""
