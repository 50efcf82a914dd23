# Header keys for every task in this folder. A task's own header wins.
vars:
  # A request is a bot's if its agent, in lower case, matches this.
  bot_pattern: bot|crawl|spider|slurp|feed|fetch|monitor|headless|curl|wget|python|java/|go-http|libwww
  # A path with one of these endings is not a page.
  asset_endings: css|js|map|json|xml|txt|png|jpe?g|gif|svg|ico|webp|avif|woff2?|ttf|eot|otf|mp3|mp4|webm
  # How many rows a day the top lists keep.
  top: 100
