# This project on one host, with Hive as its engine. docs/cluster.md says how to start it.
name: honeyhouse

x-honeyhouse: &honeyhouse
  build: {context: ., dockerfile: deploy/Dockerfile}
  environment: &environment
    HONEYHOUSE_PROJECT: /project
    HONEYHOUSE_ENGINE: hive://etl@hive:10000/bi
    HONEYHOUSE_STORAGE: /opt/hive/data/warehouse/honeyhouse
    HONEYHOUSE_DATABASE: mysql://bi:${MYSQL_PASSWORD:?run deploy/new-env}@mysql:3306/bi
    HONEYHOUSE_REDIS: redis://:${REDIS_PASSWORD:?run deploy/new-env}@redis:6379/0
    AIRFLOW_ADMIN_PASSWORD: ${AIRFLOW_ADMIN_PASSWORD:?run deploy/new-env}
    AIRFLOW_HOME: /airflow
    AIRFLOW__API__SECRET_KEY: ${AIRFLOW_SECRET:?run deploy/new-env}
    AIRFLOW__API_AUTH__JWT_SECRET: ${AIRFLOW_SECRET:?run deploy/new-env}
    AIRFLOW__CORE__DAGS_FOLDER: /project/dags
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://airflow-api:8080/execution/
    AIRFLOW__CORE__LOAD_EXAMPLES: "false"
    AIRFLOW__CORE__PARALLELISM: "4"
    AIRFLOW__CORE__PLUGINS_FOLDER: /project/plugins
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE: /airflow/passwords.json
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS: admin:admin
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: mysql+mysqldb://bi:${MYSQL_PASSWORD:?run deploy/new-env}@mysql:3306/airflow
  volumes:
    - .:/project
    - airflow:/airflow
    # Hive and Honeyhouse have the storage at the same path, and run as the same user id.
    - warehouse:/opt/hive/data/warehouse

x-airflow: &airflow
  <<: *honeyhouse
  restart: unless-stopped
  depends_on:
    airflow-init: {condition: service_completed_successfully}
    hive: {condition: service_healthy}

x-check: &check {interval: 15s, timeout: 30s, retries: 5, start_period: 2m}

services:
  hive:
    image: apache/hive:4.0.1
    restart: unless-stopped
    environment:
      SERVICE_NAME: hiveserver2
      HIVE_CUSTOM_CONF_DIR: /custom
      SERVICE_OPTS: -Xmx3g
      # Hive's script has the same process id at each start, and stops if it finds that in the last one's file.
      # This folder is emptied when the container starts.
      HIVESERVER2_PID_DIR: /dev/shm
    volumes:
      - ./deploy/hive-site.xml:/custom/hive-site.xml:ro
      - warehouse:/opt/hive/data/warehouse
    # It has no login, so it has no port on the host.
    healthcheck:
      <<: *check
      # Any statement but SET would wait behind a running query.
      test: [CMD, beeline, -u, "jdbc:hive2://localhost:10000", -e, SET hive.execution.engine]

  mysql:
    image: mysql:8.4.3
    restart: unless-stopped
    environment:
      MYSQL_RANDOM_ROOT_PASSWORD: "yes"
      MYSQL_DATABASE: bi
      MYSQL_USER: bi
      MYSQL_PASSWORD: ${MYSQL_PASSWORD:?run deploy/new-env}
    volumes:
      - ./deploy/mysql.sql:/docker-entrypoint-initdb.d/airflow.sql:ro
      - mysql:/var/lib/mysql
    ports: ["127.0.0.1:3306:3306"]
    healthcheck:
      <<: *check
      test: [CMD, mysqladmin, ping, --host=127.0.0.1]

  redis:
    image: redis:7.4.1
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --requirepass, "${REDIS_PASSWORD:?run deploy/new-env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run deploy/new-env}
    volumes: ["redis:/data"]
    ports: ["127.0.0.1:6379:6379"]
    healthcheck:
      <<: *check
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]

  nginx:
    image: nginx:1.27.3
    restart: unless-stopped
    depends_on:
      airflow-api: {condition: service_healthy}
    volumes: ["./deploy/nginx-airflow.conf:/etc/nginx/conf.d/default.conf:ro"]
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      <<: *check
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/api/v2/version"]

  airflow-init:
    <<: *honeyhouse
    command: [sh, /project/deploy/airflow-init]
    depends_on:
      mysql: {condition: service_healthy}

  airflow-api:
    <<: *airflow
    command: [airflow, api-server, --host, 0.0.0.0, --port, "8080"]
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/api/v2/version')"]

  airflow-scheduler:
    <<: *airflow
    command: [airflow, scheduler, --skip-serve-logs]
    healthcheck:
      <<: *check
      test: [CMD, airflow, jobs, check, --job-type, SchedulerJob, --local]

  airflow-dags:
    <<: *airflow
    command: [airflow, dag-processor]
    healthcheck:
      <<: *check
      test: [CMD, airflow, jobs, check, --job-type, DagProcessorJob, --local]

  # It waits for no other service, so that beacons are taken whatever else is down.
  collect:
    <<: *honeyhouse
    restart: unless-stopped
    command: [honeyhouse, collect, --host, 0.0.0.0, --port, "8090"]
    environment:
      <<: *environment
      # The port is open to this host alone, so X-Forwarded-For comes from your own proxy.
      FORWARDED_ALLOW_IPS: "*"
    ports: ["127.0.0.1:8090:8090"]
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8090/health')"]

  # Not on loopback inside its container, so Thrift writes need a token. It starts whatever else is down.
  recommend:
    <<: *honeyhouse
    restart: unless-stopped
    command: [honeyhouse, recommend, --host, 0.0.0.0, --port, "8070", --thrift-port, "8071"]
    ports: ["127.0.0.1:8070:8070", "127.0.0.1:8071:8071"]
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8070/health')"]

  # Not on loopback inside its container, so every page needs a token.
  serve:
    <<: *honeyhouse
    restart: unless-stopped
    command: [honeyhouse, serve, --host, 0.0.0.0, --port, "8000", --no-worker]
    depends_on:
      mysql: {condition: service_healthy}
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]

  # For more: docker compose up --detach --scale worker=4
  worker:
    <<: *honeyhouse
    restart: unless-stopped
    command: [honeyhouse, worker]
    depends_on:
      hive: {condition: service_healthy}
      mysql: {condition: service_healthy}
    # It has no port. This shows that it can reach its queue.
    healthcheck:
      <<: *check
      test: [CMD, honeyhouse, token, list]

  # For commands: docker compose run --rm honeyhouse status
  honeyhouse:
    <<: *honeyhouse
    profiles: [commands]
    entrypoint: [honeyhouse]
    depends_on:
      hive: {condition: service_healthy}
      mysql: {condition: service_healthy}

volumes:
  airflow:
  mysql:
  redis:
  warehouse:
