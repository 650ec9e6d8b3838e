"""What every suite shares: running contenders, and keeping and showing results."""
