CREATE DATABASE airflow CHARACTER SET utf8mb4;
GRANT ALL ON airflow.* TO 'bi'@'%';
