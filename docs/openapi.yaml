openapi: 3.1.0
info:
  title: Kindling
  version: "1"
  description: |
    The master's native API. api.md covers ports, access and limits.

    Times are milliseconds since 1970 and memory is MiB. A member without a value is null, never
    absent. Later releases may add members. An unknown query parameter or body member is refused.
security:
  - {}
  - token: []
servers:
  - url: http://localhost:6066
paths:
  /api/v1:
    get:
      operationId: listRoutes
      summary: The routes of this API
      responses:
        "200": {$ref: "#/components/responses/RouteList"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/whoami:
    get:
      operationId: getCaller
      summary: Who the caller is taken for, and what this port lets them do
      responses:
        "200":
          description: The caller
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [name, role, proof, description, mayKill, mayDrain]
                properties:
                  name: {type: [string, "null"]}
                  role: {enum: [viewer, submitter, admin, daemon]}
                  proof: {type: string}
                  description: {type: string}
                  mayKill: {type: boolean}
                  mayDrain: {type: boolean}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/permissions:
    get:
      operationId: listPermissions
      summary: The least role for each route of this port, and for each RPC message
      responses:
        "200":
          description: A route whose role is "none" is open.
          content:
            application/json:
              schema:
                type: object
                required: [routes, messages]
                properties:
                  routes: {type: array, items: {type: object, required: [method, path, role]}}
                  messages: {type: array, items: {type: object, required: [name, role]}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/cluster:
    get:
      operationId: getCluster
      summary: The master, and totals over the alive workers
      responses:
        "200": {$ref: "#/components/responses/Cluster"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/workers:
    get:
      operationId: listWorkers
      summary: Workers, by id
      parameters:
        - name: state
          in: query
          explode: false
          schema: {type: array, items: {$ref: "#/components/schemas/WorkerState"}}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Order"
      responses:
        "200": {$ref: "#/components/responses/WorkerList"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/workers/{id}:
    get:
      operationId: getWorker
      summary: One worker
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200": {$ref: "#/components/responses/Worker"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/workers/{id}/drain:
    post:
      operationId: drainWorker
      summary: Give a worker no new work
      description: The id may be a host, for all of its workers. For admins.
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/Deadline"
      responses:
        "200": {$ref: "#/components/responses/WorkerList"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/workers/{id}/undrain:
    post:
      operationId: undrainWorker
      summary: End a drain or a decommission
      description: The id may be a host, for all of its workers. For admins.
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200": {$ref: "#/components/responses/WorkerList"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/demand:
    get:
      operationId: getDemand
      summary: Unmet demand by shape, and idle workers, for an autoscaler
      responses:
        "200": {$ref: "#/components/responses/Demand"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/history:
    get:
      operationId: getHistory
      summary: The cluster's usage over the last hours, as columns for charts
      parameters:
        - {name: span, in: query, schema: {type: string, default: 1h}, description: From 1m to 24h.}
      responses:
        "200":
          description: At most 301 steps, oldest first, up to the latest sample.
          content: {application/json: {schema: {$ref: "#/components/schemas/History"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/queues:
    get:
      operationId: listQueues
      summary: The queues, and what they hold
      responses:
        "200": {$ref: "#/components/responses/QueueList"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/queues/reload:
    post:
      operationId: reloadQueues
      summary: Read the file of queues again
      description: A mistake in it gives 400, and changes nothing. For admins.
      responses:
        "200": {$ref: "#/components/responses/QueueList"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/dry-run:
    post:
      operationId: dryRun
      summary: What a submission would be given now
      description: Changes nothing, and needs no uploads. Refused on the UI port.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Submission"}
      responses:
        "200": {$ref: "#/components/responses/DryRun"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/drivers:
    get:
      operationId: listDrivers
      summary: Cluster-mode drivers, in order of submission
      description: In a list, `attempts` holds only a live attempt.
      parameters:
        - name: state
          in: query
          explode: false
          schema: {type: array, items: {$ref: "#/components/schemas/DriverState"}}
        - $ref: "#/components/parameters/Name"
        - {name: worker, in: query, description: A worker's id., schema: {type: string}}
        - $ref: "#/components/parameters/Queue"
        - $ref: "#/components/parameters/Reasons"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Order"
      responses:
        "200": {$ref: "#/components/responses/DriverList"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: submitDriver
      summary: Submit a driver
      description: The reply means that the submission is durable. Refused on the UI port.
      parameters:
        - name: Idempotency-Key
          in: header
          description: A request with the key of a retained driver gets that driver.
          schema: {type: string}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Submission"}
      responses:
        "201": {$ref: "#/components/responses/Submitted"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/drivers/{id}:
    get:
      operationId: getDriver
      summary: One driver, with its retained attempts
      parameters:
        - $ref: "#/components/parameters/Id"
        - name: wait
          in: query
          description: Hold the reply until the driver has ended, for at most this long (up to 24h).
          schema: {type: string, examples: [90s, 2h]}
      responses:
        "200": {$ref: "#/components/responses/Driver"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/drivers/{id}/reasons:
    get:
      operationId: explainDriver
      summary: Why a driver waits, or once it has an application, why that does
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/Workers"
      responses:
        "200": {$ref: "#/components/responses/Explanation"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/drivers/{id}/kill:
    post:
      operationId: killDriver
      summary: Kill a driver
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200": {$ref: "#/components/responses/Kill"}
        "202": {$ref: "#/components/responses/Kill"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/drivers/{id}/logs/{stream}:
    get:
      operationId: getDriverLog
      summary: A driver's output
      description: |
        Attempts on one worker share a stream. Without `attempt`, `follow` waits for a queued
        driver, and goes on through later attempts until the driver has ended.
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/Stream"
        - name: attempt
          in: query
          description: The latest by default.
          schema: {type: integer, minimum: 1}
        - $ref: "#/components/parameters/Offset"
        - $ref: "#/components/parameters/Length"
        - $ref: "#/components/parameters/Tail"
        - $ref: "#/components/parameters/Follow"
      responses:
        "200": {$ref: "#/components/responses/Log"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/applications:
    get:
      operationId: listApplications
      summary: Applications of both deploy modes, in order of registration
      description: In a list, `executors` is empty.
      parameters:
        - name: state
          in: query
          explode: false
          schema: {type: array, items: {$ref: "#/components/schemas/ApplicationState"}}
        - $ref: "#/components/parameters/Name"
        - {name: user, in: query, schema: {type: string}}
        - $ref: "#/components/parameters/Queue"
        - $ref: "#/components/parameters/Reasons"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Order"
      responses:
        "200": {$ref: "#/components/responses/ApplicationList"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/applications/{id}:
    get:
      operationId: getApplication
      summary: One application, with its live and retained executors
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200": {$ref: "#/components/responses/Application"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/applications/{id}/reasons:
    get:
      operationId: explainApplication
      summary: Why an application gets no more executors
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/Workers"
      responses:
        "200": {$ref: "#/components/responses/Explanation"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/applications/{id}/kill:
    post:
      operationId: killApplication
      summary: Kill an application, and its driver if that runs on the cluster
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200": {$ref: "#/components/responses/Kill"}
        "202": {$ref: "#/components/responses/Kill"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/applications/{id}/executors:
    get:
      operationId: listExecutors
      summary: An application's live and retained executors, by number
      parameters:
        - $ref: "#/components/parameters/Id"
        - name: state
          in: query
          explode: false
          schema: {type: array, items: {$ref: "#/components/schemas/ProcessState"}}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Order"
      responses:
        "200": {$ref: "#/components/responses/ExecutorList"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/applications/{id}/executors/{number}:
    get:
      operationId: getExecutor
      summary: One executor
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/Number"
      responses:
        "200": {$ref: "#/components/responses/Executor"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/applications/{id}/executors/{number}/logs/{stream}:
    get:
      operationId: getExecutorLog
      summary: An executor's output
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/Number"
        - $ref: "#/components/parameters/Stream"
        - $ref: "#/components/parameters/Offset"
        - $ref: "#/components/parameters/Length"
        - $ref: "#/components/parameters/Tail"
        - $ref: "#/components/parameters/Follow"
      responses:
        "200": {$ref: "#/components/responses/Log"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/site:
    get:
      operationId: getSite
      summary: The name and links that the web UI shows
      responses:
        "200": {$ref: "#/components/responses/Site"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/overview:
    get:
      operationId: getOverview
      summary: Totals, counts by state, and shares by user and queue
      responses:
        "200": {$ref: "#/components/responses/Overview"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/overview/map:
    get:
      operationId: getWorkerMap
      summary: The state, load and largest tenant of every worker
      responses:
        "200": {$ref: "#/components/responses/WorkerMap"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/browse/drivers:
    get:
      operationId: browseDrivers
      summary: A page of drivers, searched and sorted
      parameters:
        - $ref: "#/components/parameters/Words"
        - name: state
          in: query
          explode: false
          schema: {type: array, items: {$ref: "#/components/schemas/DriverState"}}
        - {name: user, in: query, schema: {type: string}}
        - $ref: "#/components/parameters/Queue"
        - $ref: "#/components/parameters/Sort"
        - $ref: "#/components/parameters/PageOffset"
        - $ref: "#/components/parameters/PageLimit"
      responses:
        "200": {$ref: "#/components/responses/BrowsePage"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/browse/applications:
    get:
      operationId: browseApplications
      summary: A page of applications, searched and sorted
      parameters:
        - $ref: "#/components/parameters/Words"
        - name: state
          in: query
          explode: false
          schema: {type: array, items: {$ref: "#/components/schemas/ApplicationState"}}
        - {name: user, in: query, schema: {type: string}}
        - $ref: "#/components/parameters/Queue"
        - $ref: "#/components/parameters/Sort"
        - $ref: "#/components/parameters/PageOffset"
        - $ref: "#/components/parameters/PageLimit"
      responses:
        "200": {$ref: "#/components/responses/BrowsePage"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/browse/workers:
    get:
      operationId: browseWorkers
      summary: A page of workers, searched and sorted
      parameters:
        - $ref: "#/components/parameters/Words"
        - name: state
          in: query
          explode: false
          schema: {type: array, items: {$ref: "#/components/schemas/WorkerState"}}
        - $ref: "#/components/parameters/Sort"
        - $ref: "#/components/parameters/PageOffset"
        - $ref: "#/components/parameters/PageLimit"
      responses:
        "200": {$ref: "#/components/responses/BrowsePage"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/drivers/{id}/processes:
    get:
      operationId: listDriverProcesses
      summary: Its live processes, and what they use
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200": {$ref: "#/components/responses/ProcessList"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/applications/{id}/processes:
    get:
      operationId: listApplicationProcesses
      summary: Its live processes, and what they use
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200": {$ref: "#/components/responses/ProcessList"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/workers/{id}/processes:
    get:
      operationId: listWorkerProcesses
      summary: Its live processes, and what they use
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200": {$ref: "#/components/responses/ProcessList"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/drivers/{id}/logs/{stream}/search:
    get:
      operationId: searchDriverLog
      summary: The lines of a driver's output that hold a text
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/Stream"
        - {name: attempt, in: query, schema: {type: integer, minimum: 1}}
        - $ref: "#/components/parameters/Text"
        - $ref: "#/components/parameters/SearchOffset"
        - $ref: "#/components/parameters/Order"
      responses:
        "200": {$ref: "#/components/responses/LogMatches"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/applications/{id}/executors/{number}/logs/{stream}/search:
    get:
      operationId: searchExecutorLog
      summary: The lines of an executor's output that hold a text
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/Number"
        - $ref: "#/components/parameters/Stream"
        - $ref: "#/components/parameters/Text"
        - $ref: "#/components/parameters/SearchOffset"
        - $ref: "#/components/parameters/Order"
      responses:
        "200": {$ref: "#/components/responses/LogMatches"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/events:
    get:
      operationId: pollEvents
      summary: The state changes after a cursor
      parameters:
        - $ref: "#/components/parameters/EventCursor"
        - name: wait
          in: query
          description: With nothing to tell, hold the reply for at most this long (up to 30s).
          schema: {type: string, examples: [30s]}
      responses:
        "200": {$ref: "#/components/responses/EventList"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/events/stream:
    get:
      operationId: streamEvents
      summary: The same, as server-sent events
      parameters:
        - $ref: "#/components/parameters/EventCursor"
        - {name: Last-Event-ID, in: header, description: Overrides cursor., schema: {type: string}}
      responses:
        "200":
          description: |
            Each `data` line is an Event. An `id` line follows each batch, and every 15 s of quiet.
            An event of type `missed` says that some were lost.
          content:
            text/event-stream:
              schema: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/artifacts/{sha256}:
    get:
      operationId: describeArtifact
      summary: Whether a file is stored
      description: |
        HEAD does as well. A file that is found is kept for spark.kindling.artifacts.ttl from now.
        Refused on the UI port.
      parameters:
        - $ref: "#/components/parameters/Sha256"
      responses:
        "200": {$ref: "#/components/responses/Artifact"}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: uploadArtifact
      summary: Upload a file
      description: |
        201 means that the bytes have this hash and are durable. With `Expect: 100-continue`, a file
        that is stored already gets 200 before it is sent. Refused on the UI port.
      parameters:
        - $ref: "#/components/parameters/Sha256"
      requestBody:
        required: true
        content:
          application/octet-stream: {}
      responses:
        "200": {$ref: "#/components/responses/Artifact"}
        "201": {$ref: "#/components/responses/Artifact"}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: From `kindling token create`.}
  parameters:
    Id: {name: id, in: path, required: true, schema: {type: string}}
    Number: {name: number, in: path, required: true, schema: {type: integer, minimum: 0}}
    Stream: {name: stream, in: path, required: true, schema: {enum: [stdout, stderr]}}
    Sha256:
      {name: sha256, in: path, required: true, schema: {type: string, pattern: "^[0-9a-f]{64}$"}}
    Name: {name: name, in: query, description: A part of the name., schema: {type: string}}
    Queue: {name: queue, in: query, schema: {type: string}}
    Reasons:
      name: reasons
      in: query
      description: Also say why each one waits.
      schema: {type: boolean, default: false}
    Workers:
      name: workers
      in: query
      description: Also give the verdict on each worker.
      schema: {type: boolean, default: false}
    Deadline:
      name: deadline
      in: query
      description: After this long, end what still runs there. By default it is left to finish.
      schema: {type: string, examples: [30min]}
    Limit:
      {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    Cursor:
      name: cursor
      in: query
      description: |
        The last page's `next_cursor`. A page may be short, even empty, before the end: the list is
        over when `next_cursor` is null.
      schema: {type: string}
    Order: {name: order, in: query, schema: {enum: [oldest, newest], default: oldest}}
    Words:
      name: q
      in: query
      description: Words that must each be in the name, id, user, queue, host or labels, in any case.
      schema: {type: string}
    Sort:
      name: sort
      in: query
      description: A leading `-` reverses the order. A worker's name is its host.
      schema:
        type: string
        pattern: "^-?(time|id|name|state|user|queue|cores|memory|processes|duration|end)$"
        default: time
    PageOffset: {name: offset, in: query, schema: {type: integer, minimum: 0, default: 0}}
    PageLimit:
      {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 200, default: 50}}
    Text:
      name: text
      in: query
      required: true
      description: At most 256 bytes. ASCII letters match in either case.
      schema: {type: string}
    SearchOffset:
      name: offset
      in: query
      description: The last reply's `next_offset`. By default, the end that `order` starts from.
      schema: {type: integer, minimum: 0}
    EventCursor:
      name: cursor
      in: query
      description: The last `next_cursor`, or 0 for the oldest retained event. By default, now.
      schema: {type: string}
    Offset:
      name: offset
      in: query
      description: Counts every byte ever written, so it holds across rotation.
      schema: {type: integer, minimum: 0, default: 0}
    Length:
      name: length
      in: query
      description: At most this many bytes. Not with `follow`.
      schema: {type: integer, minimum: 0}
    Tail:
      name: tail
      in: query
      description: Start this many bytes before the end. Not with `offset`.
      schema: {type: integer, minimum: 0, maximum: 1048576}
    Follow:
      name: follow
      in: query
      description: Keep sending until the process has ended.
      schema: {type: boolean, default: false}

  responses:
    Error:
      description: The status follows the code, as api.md lists.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    RouteList:
      description: Every route, with its query parameters.
      content: {application/json: {schema: {$ref: "#/components/schemas/RouteList"}}}
    Cluster:
      description: The cluster.
      content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}
    Worker:
      description: The worker.
      content: {application/json: {schema: {$ref: "#/components/schemas/Worker"}}}
    WorkerList:
      description: A page of workers.
      content: {application/json: {schema: {$ref: "#/components/schemas/WorkerList"}}}
    Driver:
      description: The driver.
      content: {application/json: {schema: {$ref: "#/components/schemas/Driver"}}}
    DriverList:
      description: A page of drivers.
      content: {application/json: {schema: {$ref: "#/components/schemas/DriverList"}}}
    Submitted:
      description: The driver's id, which it keeps for life.
      content: {application/json: {schema: {$ref: "#/components/schemas/Submitted"}}}
    Kill:
      description: 202 if the kill is durable and under way; 200 if it had ended already.
      content: {application/json: {schema: {$ref: "#/components/schemas/Kill"}}}
    Application:
      description: The application.
      content: {application/json: {schema: {$ref: "#/components/schemas/Application"}}}
    ApplicationList:
      description: A page of applications.
      content: {application/json: {schema: {$ref: "#/components/schemas/ApplicationList"}}}
    Executor:
      description: The executor.
      content: {application/json: {schema: {$ref: "#/components/schemas/Process"}}}
    ExecutorList:
      description: A page of executors.
      content: {application/json: {schema: {$ref: "#/components/schemas/ExecutorList"}}}
    Explanation:
      description: The reasons, which are none if it waits for nothing.
      content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}
    DryRun:
      description: The job would be accepted.
      content: {application/json: {schema: {$ref: "#/components/schemas/DryRun"}}}
    QueueList:
      description: Every queue.
      content: {application/json: {schema: {$ref: "#/components/schemas/QueueList"}}}
    Demand:
      description: What more workers would be used for, and which ones run nothing.
      content: {application/json: {schema: {$ref: "#/components/schemas/Demand"}}}
    Site:
      description: Of the master that was asked.
      content: {application/json: {schema: {$ref: "#/components/schemas/Site"}}}
    Overview:
      description: In a large cluster it may be a few seconds old.
      content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}
    WorkerMap:
      description: In a large cluster it may be a few seconds old.
      content: {application/json: {schema: {$ref: "#/components/schemas/WorkerMap"}}}
    BrowsePage:
      description: In a large cluster it may be a few seconds old.
      content: {application/json: {schema: {$ref: "#/components/schemas/BrowsePage"}}}
    ProcessList:
      description: At most 1,000 processes, on at most 100 workers.
      content: {application/json: {schema: {$ref: "#/components/schemas/ProcessList"}}}
    LogMatches:
      description: At most 200 lines, from at most 64 MiB of the log.
      content: {application/json: {schema: {$ref: "#/components/schemas/LogMatches"}}}
    EventList:
      description: The events, which may be none.
      content: {application/json: {schema: {$ref: "#/components/schemas/EventList"}}}
    Artifact:
      description: The stored file.
      content: {application/json: {schema: {$ref: "#/components/schemas/Artifact"}}}
    Log:
      description: |
        The bytes as they were written. If the worker is lost on the way, the transfer is broken off
        without its last chunk. The two headers are absent if `follow` had to wait for a first byte.
      headers:
        Kindling-Log-Offset:
          description: Of the first byte; past the one asked for if that was rotated away.
          schema: {type: integer}
        Kindling-Log-Size:
          description: Of the whole stream, when the reply began.
          schema: {type: integer}
      content: {text/plain: {schema: {type: string}}}

  schemas:
    WorkerState: {enum: [ALIVE, DEAD, DECOMMISSIONED, UNKNOWN]}
    DriverState: {enum: [SUBMITTED, RUNNING, FINISHED, RELAUNCHING, UNKNOWN, KILLED, FAILED, ERROR]}
    ApplicationState: {enum: [WAITING, RUNNING, FINISHED, FAILED, KILLED, UNKNOWN]}
    ProcessState: {enum: [LAUNCHING, RUNNING, KILLED, FAILED, LOST, EXITED, DECOMMISSIONED]}
    Counts: {type: object, description: By state., additionalProperties: {type: integer}}
    Site:
      type: object
      required: [title, url, version, history_server_url]
      properties:
        title: {type: [string, "null"]}
        url: {type: string}
        version: {type: string}
        history_server_url: {type: [string, "null"]}
    Amounts:
      type: object
      required: [cores, memory_mib, gpus]
      properties:
        cores: {type: integer}
        memory_mib: {type: integer}
        gpus: {type: integer}
    Share:
      type: object
      description: A driver and its application count as one job.
      required: [name, used, running, waiting]
      properties:
        name: {type: string}
        used: {$ref: "#/components/schemas/Amounts"}
        running: {type: integer}
        waiting: {type: integer}
    Overview:
      type: object
      description: Amounts are those of the alive workers. Shares are the largest 100.
      required: [leader_url, standby_urls, capacity, used, workers, drivers, applications,
        unfit_workers, users, queues]
      properties:
        leader_url: {type: string}
        standby_urls: {type: array, items: {type: string}}
        capacity: {$ref: "#/components/schemas/Amounts"}
        used: {$ref: "#/components/schemas/Amounts"}
        workers: {$ref: "#/components/schemas/Counts"}
        drivers: {$ref: "#/components/schemas/Counts"}
        applications: {$ref: "#/components/schemas/Counts"}
        unfit_workers: {type: integer}
        users: {type: array, items: {$ref: "#/components/schemas/Share"}}
        queues: {type: array, items: {$ref: "#/components/schemas/Share"}}
    WorkerMap:
      type: object
      description: |
        `state`, `load`, `user` and `queue` have an entry for each worker, in order of id. `load` is the
        percentage booked of its scarcest resource. The others are positions in the lists of names, and
        -1 for an idle worker. `unfit` lists positions of workers. `hosts` is empty past 400 workers.
      required: [states, users, queues, state, load, user, queue, unfit, hosts]
      properties:
        states: {type: array, items: {type: string}}
        users: {type: array, items: {type: string}}
        queues: {type: array, items: {type: string}}
        state: {type: array, items: {type: integer}}
        load: {type: array, items: {type: integer}}
        user: {type: array, items: {type: integer}}
        queue: {type: array, items: {type: integer}}
        unfit: {type: array, items: {type: integer}}
        hosts: {type: array, items: {type: object, properties: {id: {type: string}, host: {type: string}}}}
    BrowsePage:
      type: object
      description: |
        Has the one list that was asked for, without attempts or executors. `by_state` counts what passes
        the filters other than `state`.
      required: [total, by_state]
      properties:
        total: {type: integer}
        by_state: {$ref: "#/components/schemas/Counts"}
        drivers: {type: array, items: {$ref: "#/components/schemas/Driver"}}
        applications: {type: array, items: {$ref: "#/components/schemas/Application"}}
        workers: {type: array, items: {$ref: "#/components/schemas/Worker"}}
    Usage:
      type: [object, "null"]
      description: Of a process and its descendants. Null if its worker did not tell within 2 s.
      required: [time_ms, cpu_ms, memory_bytes, peak_memory_bytes]
      properties:
        time_ms: {type: integer}
        cpu_ms: {type: integer}
        memory_bytes: {type: integer}
        peak_memory_bytes: {type: integer}
    LiveProcess:
      type: object
      required: [kind, job_id, name, user, process, usage]
      properties:
        kind: {enum: [driver, executor]}
        job_id: {type: string}
        name: {type: string}
        user: {type: [string, "null"]}
        process: {$ref: "#/components/schemas/Process"}
        usage: {$ref: "#/components/schemas/Usage"}
    ProcessList:
      type: object
      required: [total, processes]
      properties:
        total: {type: integer}
        processes: {type: array, items: {$ref: "#/components/schemas/LiveProcess"}}
    LogMatch:
      type: object
      required: [offset, text]
      properties:
        offset: {type: integer}
        text: {type: string, description: "The line, or 600 bytes of it around the match."}
    LogMatches:
      type: object
      required: [matches, next_offset, size]
      properties:
        matches: {type: array, items: {$ref: "#/components/schemas/LogMatch"}}
        next_offset: {type: [integer, "null"], description: Null when the search is over.}
        size: {type: integer}
    Submission:
      type: object
      required: [app_resource]
      additionalProperties: false
      properties:
        app_resource:
          type: string
          description: A jar or a .py file, as a URI. An uploaded one is kindling://SHA256/NAME.
        main_class: {type: string, description: By default that of the jar's manifest.}
        arguments: {type: array, items: {type: string}}
        properties:
          type: object
          description: Spark's settings, such as spark.driver.memory and spark.driver.supervise.
          additionalProperties: {type: [string, number, boolean]}
        environment: {type: object, additionalProperties: {type: [string, number, boolean]}}
    Submitted:
      type: object
      required: [id, message]
      properties:
        id: {type: string}
        message: {type: string}
    Kill:
      type: object
      required: [id, accepted, message]
      properties:
        id: {type: string}
        accepted: {type: boolean}
        message: {type: string}
    Cluster:
      type: object
      required: [url, web_ui_url, version, spark_versions, role, leader_url, standby_urls, epoch,
        start_time_ms, workers, alive_workers, cores, cores_used, memory_mib, memory_used_mib, waiting_drivers,
        running_drivers, active_applications, waiting_applications]
      properties:
        url: {type: string, description: "spark://host:port"}
        web_ui_url: {type: [string, "null"]}
        version: {type: string, description: Kindling's.}
        spark_versions: {type: array, items: {type: string}}
        role: {enum: [leader, standby], description: Of the master that was asked.}
        leader_url: {type: string}
        standby_urls: {type: array, items: {type: string}, description: Those in touch with the leader.}
        epoch: {type: integer, description: Grows each time that a master takes charge.}
        start_time_ms: {type: integer}
        workers: {type: integer}
        alive_workers: {type: integer}
        cores: {type: integer}
        cores_used: {type: integer}
        memory_mib: {type: integer}
        memory_used_mib: {type: integer}
        waiting_drivers: {type: integer}
        running_drivers: {type: integer}
        active_applications: {type: integer}
        waiting_applications: {type: integer}
    Shape:
      type: object
      description: What one process asks for, or an amount of a queue's.
      required: [cores, memory_mib, resources]
      properties:
        cores: {type: [integer, "null"], description: Null takes as many as are offered.}
        memory_mib: {type: [integer, "null"], description: Null only if a queue states none.}
        resources: {type: object, additionalProperties: {type: integer}}
    Capacity:
      type: object
      description: What a worker offers, or what a process holds.
      required: [cores, memory_mib, resources]
      properties:
        cores: {type: integer}
        memory_mib: {type: integer}
        resources:
          type: object
          additionalProperties: {type: array, items: {type: string}}
          description: The addresses of each custom resource.
    Worker:
      type: object
      required: [id, state, host, port, web_ui_url, capacity, used, spark_versions,
        register_time_ms, last_heartbeat_ms, unfit_reason, labels, draining, drain_deadline_ms,
        drain_start_time_ms, drain_processes,
        safe_to_remove, removal_blocker, message]
      properties:
        id: {type: string}
        state: {$ref: "#/components/schemas/WorkerState"}
        host: {type: string}
        port: {type: integer}
        web_ui_url: {type: [string, "null"]}
        capacity: {$ref: "#/components/schemas/Capacity"}
        used: {$ref: "#/components/schemas/Capacity"}
        spark_versions: {type: array, items: {type: string}}
        register_time_ms: {type: integer}
        last_heartbeat_ms: {type: [integer, "null"]}
        unfit_reason: {type: [string, "null"], description: Why it gets no new work.}
        labels: {type: array, items: {type: string}, description: NAME or NAME=VALUE.}
        draining: {type: boolean}
        drain_start_time_ms: {type: [integer, "null"]}
        drain_processes: {type: [integer, "null"], description: That ran there when the drain began.}
        drain_deadline_ms: {type: [integer, "null"]}
        safe_to_remove: {type: boolean, description: "It runs nothing, will be given nothing, and holds no needed shuffle data."}
        removal_blocker: {type: [string, "null"], description: Why it is not safe to remove.}
        message: {type: [string, "null"], description: Why it is dead.}
    Exit:
      type: [object, "null"]
      description: Null while the process lives.
      required: [cause, code, signal, message, stderr_tail, cpu_ms, peak_memory_bytes,
        out_of_memory]
      properties:
        cause:
          enum: [EXITED, NOT_STARTED, LEASE_EXPIRED, WORKER_LOST, DRIVER_UNREACHABLE, NOT_DELIVERED,
            EVICTED]
        code: {type: [integer, "null"], description: 128 plus the signal after a signal.}
        signal: {type: [integer, "null"]}
        message: {type: [string, "null"]}
        stderr_tail: {type: [string, "null"], description: "At most 4 KiB, after a failure."}
        cpu_ms: {type: [integer, "null"], description: Of the process and all that it started.}
        peak_memory_bytes: {type: [integer, "null"], description: worker.md says what it counts.}
        out_of_memory: {type: boolean, description: "The kernel killed it, or a child, for that."}
    Process:
      type: object
      description: An executor, or one attempt of a driver.
      required: [number, state, worker_id, pid, profile_id, booking, kill_requested, launch_time_ms,
        start_time_ms, end_time_ms, eviction_reason, exit]
      properties:
        number: {type: integer, description: Attempts count from 1 and executors from 0.}
        state: {$ref: "#/components/schemas/ProcessState"}
        worker_id: {type: string}
        pid: {type: [integer, "null"]}
        profile_id: {type: [integer, "null"], description: An executor's resource profile.}
        booking: {$ref: "#/components/schemas/Capacity"}
        kill_requested: {type: boolean}
        launch_time_ms: {type: integer, description: When the master placed it.}
        start_time_ms: {type: [integer, "null"]}
        end_time_ms: {type: [integer, "null"]}
        eviction_reason: {type: [string, "null"], description: Set once it has been told to go.}
        exit: {$ref: "#/components/schemas/Exit"}
    Driver:
      type: object
      required: [id, state, name, main_class, request, supervise, kill_requested, attempt,
        max_attempts, worker_id, worker_address, application_id, exit_code, message, submit_time_ms,
        start_time_ms, end_time_ms, queue, priority, constraints, reason, attempts]
      properties:
        id: {type: string}
        state: {$ref: "#/components/schemas/DriverState"}
        name: {type: string}
        user: {type: [string, "null"], description: "Its owner, or else the name that it gave."}
        owner: {type: [string, "null"], description: "The name that was proven, if any."}
        main_class: {type: string, description: The script's name for Python.}
        spark_version:
          type: [string, "null"]
          description: A version, or a line such as 3.5. Null if any will do.
        request: {$ref: "#/components/schemas/Shape"}
        supervise: {type: boolean}
        kill_requested: {type: boolean}
        attempt: {type: integer, description: "The latest, or 0 before the first."}
        max_attempts: {type: [integer, "null"]}
        worker_id: {type: [string, "null"], description: Of the latest attempt.}
        worker_address: {type: [string, "null"]}
        application_id: {type: [string, "null"], description: The latest that it registered.}
        exit_code: {type: [integer, "null"], description: Of the latest attempt that exited.}
        message: {type: [string, "null"], description: Why it ended or is being relaunched.}
        submit_time_ms: {type: integer}
        start_time_ms: {type: [integer, "null"], description: Of the first attempt.}
        end_time_ms: {type: [integer, "null"]}
        queue: {type: string}
        priority: {type: integer}
        constraints: {type: [string, "null"], description: On the labels of workers.}
        reason:
          description: While it waits, or its application has no executor. In a list, on request.
          oneOf: [{$ref: "#/components/schemas/Reason"}, {type: "null"}]
        attempts: {type: array, items: {$ref: "#/components/schemas/Process"}}
    Profile:
      type: object
      required: [id, request, target_executors]
      properties:
        id: {type: integer, description: 0 is the default profile.}
        request: {$ref: "#/components/schemas/Shape"}
        target_executors: {type: [integer, "null"], description: Null means no limit.}
    Application:
      type: object
      required: [id, state, name, user, spark_version, ui_url, driver_address, driver_id,
        driver_attempt, max_cores, cores_granted, live_executors, profiles, message, start_time_ms,
        end_time_ms, queue, priority, constraints, reasons, executors]
      properties:
        id: {type: string}
        state: {$ref: "#/components/schemas/ApplicationState"}
        name: {type: string}
        user: {type: string}
        owner: {type: [string, "null"], description: "The name that was proven, if any."}
        spark_version: {type: [string, "null"]}
        ui_url: {type: [string, "null"]}
        driver_address: {type: [string, "null"]}
        driver_id: {type: [string, "null"], description: Null in client mode.}
        driver_attempt: {type: [integer, "null"]}
        max_cores: {type: [integer, "null"]}
        cores_granted: {type: integer}
        live_executors: {type: integer}
        profiles: {type: array, items: {$ref: "#/components/schemas/Profile"}}
        queue: {type: string}
        priority: {type: integer}
        constraints: {type: [string, "null"], description: On the labels of workers.}
        reasons:
          type: array
          items: {$ref: "#/components/schemas/Reason"}
          description: Why it gets no more executors. In a list, on request.
        message: {type: [string, "null"], description: Why it ended.}
        start_time_ms: {type: integer}
        end_time_ms: {type: [integer, "null"]}
        executors: {type: array, items: {$ref: "#/components/schemas/Process"}}
    Reason:
      type: object
      required: [kind, text, profile_id, workers]
      properties:
        kind:
          enum: [NO_WORKERS, CONSTRAINTS, FITS_NO_WORKER, WORKERS_UNAVAILABLE, BACKING_OFF,
            CLUSTER_BUSY, RESERVED, BEING_PLACED, DEADLOCK_GUARD, QUEUE_LIMIT, MAX_DRIVERS,
            DRIVER_UNREACHABLE, PREPARING]
        text: {type: string, description: "For people, with the numbers."}
        profile_id: {type: [integer, "null"], description: Of the executors that wait.}
        workers:
          type: object
          additionalProperties: {type: string}
          description: The verdict on each worker, by id. Empty unless asked for.
    Explanation:
      type: object
      required: [id, state, reasons]
      properties:
        id: {type: string, description: Of the driver or application that the reasons are about.}
        state: {type: string}
        reasons: {type: array, items: {$ref: "#/components/schemas/Reason"}}
    Placement:
      type: object
      required: [worker_id, request]
      properties:
        worker_id: {type: [string, "null"], description: Null if it would wait.}
        request: {$ref: "#/components/schemas/Shape"}
    DryRun:
      type: object
      required: [queue, spark_version, driver, executors, reason]
      properties:
        spark_version:
          type: [string, "null"]
          description: A version, or a line such as 3.5. Null if any will do.
        queue: {type: string}
        driver: {$ref: "#/components/schemas/Placement"}
        executors:
          type: array
          items: {$ref: "#/components/schemas/Placement"}
          description: From the room that is free now. At most 1,000 are listed.
        reason:
          description: Why the driver would wait, or would have no executor.
          oneOf: [{$ref: "#/components/schemas/Reason"}, {type: "null"}]
    Queue:
      type: object
      required: [name, weight, guarantee, limit, users, order, used, share, waiting_drivers,
        applications]
      properties:
        name: {type: string}
        weight: {type: number}
        guarantee: {$ref: "#/components/schemas/Shape"}
        limit: {$ref: "#/components/schemas/Shape"}
        users: {type: array, items: {type: string}, description: Empty admits all.}
        order: {enum: [fair, fifo]}
        used: {$ref: "#/components/schemas/Shape"}
        share: {type: number, description: Its largest fraction of any resource of the cluster.}
        waiting_drivers: {type: integer}
        applications: {type: integer}
    QueueList:
      type: object
      required: [queues]
      properties:
        queues: {type: array, items: {$ref: "#/components/schemas/Queue"}}
    UnmetDemand:
      type: object
      required: [request, constraints, spark_version, drivers, executors, open_ended_applications]
      properties:
        spark_version:
          type: [string, "null"]
          description: A version, or a line such as 3.5. Null if any will do.
        request: {$ref: "#/components/schemas/Shape"}
        constraints: {type: [string, "null"]}
        drivers: {type: integer}
        executors: {type: integer}
        open_ended_applications: {type: integer, description: These would take any number more.}
    IdleWorker:
      type: object
      required: [id, host, since_ms]
      properties:
        id: {type: string}
        host: {type: string}
        since_ms: {type: integer}
    Demand:
      type: object
      required: [unmet, idle_workers]
      properties:
        unmet: {type: array, items: {$ref: "#/components/schemas/UnmetDemand"}}
        idle_workers: {type: array, items: {$ref: "#/components/schemas/IdleWorker"}}
    Column:
      description: The mean of each step, or null for a step without a sample.
      type: array
      items: {type: [number, "null"]}
    ShareHistory:
      type: object
      required: [name, cores, memory_mib, gpus]
      properties:
        name: {type: [string, "null"], description: Null for all but the eight largest.}
        cores: {$ref: "#/components/schemas/Column"}
        memory_mib: {$ref: "#/components/schemas/Column"}
        gpus: {$ref: "#/components/schemas/Column"}
    History:
      type: object
      required: [step_ms, since_ms, time_ms, queues, users]
      properties:
        step_ms: {type: integer}
        since_ms: {type: integer, description: When the oldest sample that this master has was taken.}
        time_ms: {type: array, items: {type: integer}, description: The start of each step.}
        masters: {$ref: "#/components/schemas/Column"}
        alive_workers: {$ref: "#/components/schemas/Column"}
        cores: {$ref: "#/components/schemas/Column"}
        cores_used: {$ref: "#/components/schemas/Column"}
        memory_mib: {$ref: "#/components/schemas/Column"}
        memory_used_mib: {$ref: "#/components/schemas/Column"}
        gpus: {$ref: "#/components/schemas/Column"}
        gpus_used: {$ref: "#/components/schemas/Column"}
        waiting_drivers: {$ref: "#/components/schemas/Column"}
        running_drivers: {$ref: "#/components/schemas/Column"}
        waiting_applications: {$ref: "#/components/schemas/Column"}
        running_applications: {$ref: "#/components/schemas/Column"}
        queues: {type: array, items: {$ref: "#/components/schemas/ShareHistory"}}
        users: {type: array, items: {$ref: "#/components/schemas/ShareHistory"}}
    WorkerList:
      type: object
      required: [workers, next_cursor]
      properties:
        workers: {type: array, items: {$ref: "#/components/schemas/Worker"}}
        next_cursor: {type: [string, "null"]}
    DriverList:
      type: object
      required: [drivers, next_cursor]
      properties:
        drivers: {type: array, items: {$ref: "#/components/schemas/Driver"}}
        next_cursor: {type: [string, "null"]}
    ApplicationList:
      type: object
      required: [applications, next_cursor]
      properties:
        applications: {type: array, items: {$ref: "#/components/schemas/Application"}}
        next_cursor: {type: [string, "null"]}
    ExecutorList:
      type: object
      required: [executors, next_cursor]
      properties:
        executors: {type: array, items: {$ref: "#/components/schemas/Process"}}
        next_cursor: {type: [string, "null"]}
    Event:
      type: object
      required: [time_ms, kind, id, state, message]
      properties:
        time_ms: {type: integer}
        kind: {enum: [worker, driver, application, executor]}
        id: {type: string, description: An executor's is APPLICATION_ID/NUMBER.}
        state: {type: string}
        message: {type: [string, "null"]}
    EventList:
      type: object
      required: [events, next_cursor, missed]
      properties:
        events: {type: array, items: {$ref: "#/components/schemas/Event"}}
        next_cursor: {type: string}
        missed: {type: boolean, description: Some were lost to a restart or a slow reader.}
    Artifact:
      type: object
      required: [sha256, size, uri_prefix]
      properties:
        sha256: {type: string}
        size: {type: integer, description: In bytes.}
        uri_prefix: {type: string, description: Append a file name to use it in a submission.}
    Route:
      type: object
      required: [method, path, parameters]
      properties:
        method: {type: string}
        path: {type: string}
        parameters: {type: array, items: {type: string}}
    RouteList:
      type: object
      required: [routes]
      properties:
        routes: {type: array, items: {$ref: "#/components/schemas/Route"}}
    Cause:
      type: object
      required: [code, message]
      properties:
        code: {enum: [invalid, denied, not_found, timeout, in_use, too_large, unavailable, failed]}
        message: {type: string}
    Error:
      type: object
      required: [error]
      properties:
        error: {$ref: "#/components/schemas/Cause"}
