CREATE DATABASE IF NOT EXISTS apiary;
USE apiary;

CREATE EXTERNAL TABLE ods_order (
    id BIGINT COMMENT 'Counted from 1.',
    member_id INT,
    amount DECIMAL(10, 2),
    coupon STRING
) COMMENT 'Orders, as the shop sends them.'
PARTITIONED BY (dt STRING)
ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t';

-- All members on the first day, and after that those who have changed.
CREATE EXTERNAL TABLE ods_member (id INT, name STRING, town STRING)
PARTITIONED BY (dt STRING)
ROW FORMAT DELIMITED FIELDS TERMINATED BY ',';

CREATE EXTERNAL TABLE dim_member (id INT, name STRING, town STRING, start_day STRING, end_day STRING)
COMMENT 'Each version of each member.'
STORED AS ORC;

CREATE EXTERNAL TABLE dwd_order (id BIGINT, member_id INT, town STRING, amount DECIMAL(10, 2), has_coupon BOOLEAN)
PARTITIONED BY (dt STRING)
STORED AS ORC;

CREATE EXTERNAL TABLE dws_member_total (member_id INT, orders BIGINT, amount DECIMAL(16, 2))
PARTITIONED BY (dt STRING)
STORED AS ORC;

CREATE EXTERNAL TABLE ads_sales (dt STRING, day_amount DECIMAL(16, 2), month_amount DECIMAL(16, 2))
ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t';
