# Header keys for every task in this folder. A task's own header wins.
vars:
  top: 100  # how many rows a day the top lists keep
  own_host: ""  # your own site, without www, if it is guessed wrongly
