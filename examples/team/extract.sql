select * from {table} where ts >= '{at.isoformat()}' and ts < '{next_at.isoformat()}'
