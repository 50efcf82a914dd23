vars:
  resend_days: 30  # a browser may send a beacon again on its next visit; within this many days, it counts once
