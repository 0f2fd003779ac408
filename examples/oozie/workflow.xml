<workflow-app xmlns="uri:oozie:workflow:1.0" name="rollup-${day}">
  <start to="sum"/>
  <action name="sum">
    <hive2 xmlns="uri:oozie:hive2-action:1.0">
      <prepare>
        <delete path="${output}"/>
      </prepare>
      <jdbc-url>jdbc:hive2://hive/${database}</jdbc-url>
      <password>${db_password}</password>
      <script>rollup.hql</script>
      <param>day=${day}</param>
      <param>input=${input}</param>
      <param>run=${wf:id()}</param>
    </hive2>
    <ok to="end"/>
    <error to="fail"/>
  </action>
  <kill name="fail">
    <message>${wf:errorMessage(wf:lastErrorNode())}</message>
  </kill>
  <end name="end"/>
</workflow-app>
