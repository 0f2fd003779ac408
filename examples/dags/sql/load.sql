insert into orders select * from raw where day >= '{{ ds }}' and day < '{{ next_ds }}'
