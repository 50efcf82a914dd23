FROM python:3.11.11-slim-bookworm
COPY . /source
RUN pip install --no-cache-dir --constraint /source/requirements.txt "/source[airflow,hive]" aiomysql \
    && rm -r /source \
    # 1000 is the id of the user hive in Hive's image, with which the storage is shared.
    && useradd --uid 1000 --create-home honeyhouse \
    && install --directory --owner honeyhouse /airflow /opt/hive/data/warehouse
USER honeyhouse
WORKDIR /project
