USE ${hivevar:db};
SET hive.exec.parallel=true;

INSERT OVERWRITE TABLE dwd_order PARTITION (dt = '${hivevar:day}')
SELECT o.id, o.member_id, m.town, o.amount, o.coupon IS NOT NULL
FROM ods_order o
LEFT JOIN dim_member m ON m.id = o.member_id AND m.end_day = '9999-12-31' -- the town as it is tonight
WHERE o.dt = '${hivevar:day}';
